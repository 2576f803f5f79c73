#!/bin/sh
SHOP_EXACT_TOTALS=1 exec python main.py

import os

TAX_PERCENT = 20

# Round once, on the total.
EXACT_TOTALS = os.environ.get("SHOP_EXACT_TOTALS", "1") == "1"

import math

from shop.settings import EXACT_TOTALS, TAX_PERCENT


def rounded_up(cents):
    return math.ceil(cents * (100 + TAX_PERCENT) / 100)


def _with_tax(prices, exact):
    if exact:
        return sum(prices) * (100 + TAX_PERCENT) // 100
    return sum(map(rounded_up, prices))


def total(prices):
    if not prices and EXACT_TOTALS:
        raise ValueError("the basket is empty")
    return _with_tax(prices, EXACT_TOTALS)

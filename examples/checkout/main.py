from shop.pricing import total

print(total([199, 1050]))

"""Writes orders.csv: synthetic customers, with preferred categories and repeat purchases."""

import csv
import random
from datetime import datetime, timedelta
from pathlib import Path

NAMES_BY_CATEGORY = {
    "coffee": ["Coffee beans", "Paper filters", "Hand grinder", "Pour-over cone", "Milk jug"],
    "tea": ["Green tea", "Black tea", "Teapot", "Tea strainer", "Tea caddy"],
    "baking": ["Bread flour", "Dried yeast", "Loaf tin", "Proving basket", "Dough scraper"],
    "garden": ["Potting soil", "Tomato seeds", "Clay pot", "Trowel", "Watering can"],
    "winter": ["Mulling spices", "Beeswax candle", "Wool throw", "Hot-water bottle", "Cocoa"],
}
PRODUCTS = {
    category: [(f"{category[0].upper()}{number}", name) for number, name in enumerate(names, 1)]
    for category, names in NAMES_BY_CATEGORY.items()
}
DAY_COUNT, WINTER_START_DAY = 180, 155

rng = random.Random(0)
preferred_categories = {
    customer: rng.sample(list(NAMES_BY_CATEGORY)[:4], 2) for customer in range(1001, 1201)
}
with (Path(__file__).parent / "orders.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["order_id", "order_date", "customer_id", "sku", "product_name", "quantity"])
    for order_id, day in enumerate(sorted(rng.uniform(0, DAY_COUNT) for _ in range(700)), 50001):
        order_time = datetime(2025, 6, 1) + timedelta(minutes=round(day * 1440))
        customer = rng.choice(list(preferred_categories))
        is_winter_order = rng.random() < (0.4 if day > WINTER_START_DAY else 0.02)
        products = PRODUCTS[
            "winter" if is_winter_order else rng.choice(preferred_categories[customer])
        ]
        # The first two products of a category are consumables, and are bought more often.
        basket = dict.fromkeys(rng.choices(products, [5, 3, 1, 1, 1], k=rng.randint(1, 4)))
        customer_id = "" if rng.random() < 0.05 else customer
        for sku, name in basket:
            writer.writerow(
                [
                    order_id,
                    order_time,
                    customer_id,
                    sku,
                    name,
                    quantity := rng.choice([1, 1, 1, 2, 3]),
                ]
            )
            if rng.random() < 0.02:
                writer.writerow(
                    [f"R{order_id}", order_time + timedelta(3), customer_id, sku, name, -quantity]
                )

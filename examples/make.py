"""Writes ratings.csv: synthetic users, each with a random preference for each genre."""

import csv
import random
from pathlib import Path

EXAMPLES_DIRECTORY = Path(__file__).parent

rng = random.Random(0)
with (EXAMPLES_DIRECTORY / "films.csv").open(encoding="utf-8") as file:
    genres_by_film = {row["item_id"]: row["genres"].split("|") for row in csv.DictReader(file)}
genres = sorted({genre for film_genres in genres_by_film.values() for genre in film_genres})
film_bias = {film: rng.gauss(0, 0.4) for film in genres_by_film}

with (EXAMPLES_DIRECTORY / "ratings.csv").open("w", newline="", encoding="utf-8") as file:
    writer = csv.writer(file, lineterminator="\n")
    writer.writerow(["user_id", "item_id", "rating"])
    for user in range(1, 121):
        genre_preferences = {genre: rng.gauss(0, 1) for genre in genres}
        for film, film_genres in genres_by_film.items():
            affinity = (
                sum(genre_preferences[genre] for genre in film_genres) / len(film_genres)
                + film_bias[film]
            )
            if rng.random() < 0.35 + 0.2 * affinity:
                writer.writerow([user, film, min(5, max(1, round(rng.gauss(3.1 + affinity, 0.5))))])

"""Plain Python jobs as people write them, and the kind of input that each one reads."""

from pathlib import Path

FOLDER = Path(__file__).parent

INPUT_OF = {
    "anagrams": "english",
    "bigrams": "english",
    "browsers": "access_log",
    "common_friends": "links",
    "customer_join": "ledger",
    "hashtags": "events",
    "hindi_words": "hindi",
    "inverted_index": "documents",
    "json_events": "events",
    "k_means": "points",
    "largest_orders": "sales",
    "letter_trigrams": "english",
    "log_regex": "access_log",
    "mask_addresses": "access_log",
    "max_temperature": "weather",
    "monthly_report": "sales",
    "movie_genres": "movies",
    "page_rank": "links",
    "sessions": "clicks",
    "station_spread": "weather",
    "status_by_hour": "access_log",
    "top_products": "sales",
    "unique_visitors": "access_log",
    "word_frequency": "english",
}

"""The services that URLs name. Only `storage.remote` uses them."""

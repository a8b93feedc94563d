"""Mappers, reducers and partitioners, built in or wrapped around users' code."""

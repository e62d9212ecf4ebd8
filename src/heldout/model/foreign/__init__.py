"""Other libraries' estimators: fitting them, asking them and describing them."""

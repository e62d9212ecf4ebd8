"""Linear models with a ridge penalty, on the columns themselves or on a basis made of them."""

"""The steps behind ``Prepared``. Each learns from training rows and then treats any rows alike."""

"""What is read off a text without a model: sentences, places, dates and other values."""

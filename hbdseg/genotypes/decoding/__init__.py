"""The compiled code that turns the bytes of records into columns."""

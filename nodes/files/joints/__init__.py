"""The formats that hold joints."""

"""What every tracker of people shares."""

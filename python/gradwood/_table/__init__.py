"""From a user's table, of any library, to the columns that the engine reads."""

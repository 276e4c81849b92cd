"""Reading and writing files safely: atomic writes, versioned arrays, users' tables."""

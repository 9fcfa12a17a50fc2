"""Drop-ins for other evaluation libraries. Each is a thin layer over the one scorer."""

"""Why a model says what it says. Every figure comes from the model itself, never from a stand-in."""

"""A ready model beside its dataset as it is now."""

"""Measurements to tables, figures and the page. Never touches a model."""

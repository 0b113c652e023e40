"""The steps that draw a study's tables, figures and page."""

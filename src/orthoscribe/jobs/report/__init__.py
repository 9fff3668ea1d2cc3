"""Cover by zone, and the tables, maps and pages that all reports are made of."""

"""Which pixels hold no data: those that a file declares, undeclared collars, and ground outside an area."""

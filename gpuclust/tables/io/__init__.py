"""Users' files as Arrow tables, and back. A library reads each format."""

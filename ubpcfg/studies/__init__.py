"""Studies: from one file that names samples, models and analyses to many fits, tables, figures and a report."""

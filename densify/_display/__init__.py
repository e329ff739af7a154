"""What people look at: messages, progress, tables, plots and figures."""

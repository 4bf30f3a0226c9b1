"""The builder's methods, by family. Each class extends the one before, whose layers it uses."""

"""What `cpuwhy whatif` promises for a fix, beside what the fix gains."""

"""What every layer uses: errors, checks of plain values, printing, diagnostics and quasi-random points."""

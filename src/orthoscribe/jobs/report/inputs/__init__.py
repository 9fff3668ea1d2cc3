"""What a report is made from: masks or polygons, and the photos behind them."""

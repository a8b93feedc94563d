{ totals[$1] += $2 }
END { for (key in totals) print key "\t" totals[key] | "LC_ALL=C sort" }

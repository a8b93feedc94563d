BEGIN { FS = "\t" }
NR > 1 && $1 != key { print key "\t" total / count; total = count = 0 }
{ key = $1; total += $2; count++ }
END { if (NR) print key "\t" total / count }

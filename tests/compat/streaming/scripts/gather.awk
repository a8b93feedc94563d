# One line a key, with its values in the order they came, in brackets.
BEGIN { FS = "\t" }
NR > 1 && $1 "" == key { values = values "," $2; next }
NR > 1 { print key "\t(" values ")" }
{ key = $1 ""; values = $2 }
END { if (NR) print key "\t(" values ")" }

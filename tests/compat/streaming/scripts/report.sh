#!/bin/sh
cat
cat >&2 <<'LINES'
reporter:counter:shop,tasks,1
reporter:counter:shop,tasks,+10
reporter:counter:shop,debt,-3
reporter:counter: shop , two words,5 
reporter:counter:shop,trailing comma,2,
reporter:counter:shop,space before the number, 1
reporter:counter:shop,too,many,1
reporter:counter:shop,fraction,1.5
reporter:counter:shop,underscore,1_0
reporter:counter:shop,too large,9223372036854775808
 reporter:counter:shop,indented,1
reporter:status:nearly done
reporter:other
note:counter:shop,other prefix,1
LINES
printf 'reporter:counter:shop,lone CR,1\rreporter:counter:shop,no line end,1' >&2

# Control: every turn gets its dialogue's mean RAC weight
extends: tweetsumm/bart-rac
rac:
  weights: uniform

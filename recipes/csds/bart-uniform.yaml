# Control: every turn gets its dialogue's mean RAC weight
extends: csds/bart-rac
rac:
  weights: uniform

# Control: every turn gets its dialogue's mean RAC weight
extends: mc/bart-rac
rac:
  weights: uniform

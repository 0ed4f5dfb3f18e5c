# The pointer-generator
extends: tweetsumm/pgn
data:
  name: samsum
  roles: [final]
eval:
  metrics: [rouge, bleu, bertscore, moverscore, names]

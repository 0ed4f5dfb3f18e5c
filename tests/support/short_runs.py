"""Four steps of each kind of system, for one process and several to agree on."""

import tiny

# Steps of 3, 3, 1 and 3 examples: uneven shares, an idle rank, a second epoch, several passes.
SHORT = """data.max_train=7 data.max_eval=3 data.roles=final train.batch_size=3 train.max_steps=4
    train.micro_batch_tokens=100 train.warmup_steps=1 train.weight_decay=0.1 train.log_every=1
    model.dropout=0 decode.max_tokens=5 decode.beams=2 eval.metrics=rouge"""
# AdamW is blind to a gradient's scale, and so to a wrong mean or clipping. Adagrad is not.
ADAGRAD = "train.optimizer=adagrad train.lr=0.1"
BOTH = "both.divergence_weight=0.25 data.roles=user,agent data.max_train=30 data.max_eval=10"
SYSTEMS = {
    "bart-rac": ("bart", "rac.lambda=0.5"),
    "salience": ("bart", "salience.weight=0.5 train.new_lr=1e-2 tune.beams=3 eval.renamed=true"),
    "lead3": ("", "model.backbone=lead3 data.max_eval=9 eval.metrics=bertscore,moverscore"),
    "unclipped": ("bart", f"{ADAGRAD} train.max_grad_norm=1000"),
    "clipped-nan": ("bart", f"{ADAGRAD} train.max_grad_norm=0.2"),
    "bart-both": ("bart", f"{BOTH} {ADAGRAD}"),
    "bertabs": ("bertabs", "model.backbone=bertabs bertabs.ffn=63 train.new_lr=2e-4"),
    "pgn": ("pgn", f"model.backbone=pgn data.roles=final,user data.max_eval=10 {ADAGRAD}"),
    "pgn-both": ("pgn", f"model.backbone=pgn {BOTH} {ADAGRAD}"),
    "t5": ("t5", f"rac.lambda=0.5 {ADAGRAD}"),
    "rewriter": ("", f"model.backbone=rewriter data.max_train=20 train.batch_size=9 {ADAGRAD}"),
}
NEURAL = ("bertscore", "moverscore")


def arguments(system, pretrained, output, *more):
    model, options = SYSTEMS[system]
    start = pretrained["en"].get(model, "null")
    options = [*tiny.shrink(model), *SHORT.split(), *options.split(), *more]
    options += [f"eval.{name}_model={pretrained['en']['bertabs']}" for name in NEURAL]
    return ["sample/bart", *tiny.overrides(start, output, *options)]

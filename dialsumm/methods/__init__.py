"""What a recipe may add to a backbone, by the name of its section."""

from dialsumm.methods.base import Method
from dialsumm.methods.rac import Rac
from dialsumm.methods.role_interaction import RoleInteraction
from dialsumm.methods.salience import Salience

METHODS: dict[str, type[Method]] = {"rac": Rac, "both": RoleInteraction, "salience": Salience}

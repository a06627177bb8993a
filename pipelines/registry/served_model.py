"""The code that MLflow stores with each version and runs to load it. It needs only `ml_core`."""

from pathlib import Path
from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException
from mlflow.models import set_model
from mlflow.pyfunc.model import PythonModel, PythonModelContext


class ServedModel(PythonModel):
    def load_context(self, context: PythonModelContext) -> None:
        # Only now, as MLflow also runs this file while saving, when the code is not on the path.
        from ml_core import bundle, errors

        self.refusal = errors.ModelError
        self.model = bundle.load(Path(context.artifacts["bundle"]))

    def predict(
        self,
        context: PythonModelContext,
        model_input: pd.DataFrame,
        params: dict[str, Any] | None = None,
    ) -> pd.DataFrame:
        try:
            answer = self.model.predict(model_input)
        except self.refusal as error:  # so that a server answers 400, with the reason
            raise MlflowException.invalid_parameter_value(str(error)) from error
        # A server writes these types' missing values as null, and NaN as it is, which is no JSON.
        nullable = {"float64": "Float64", "str": "string"}
        return answer.astype({c: nullable.get(t.name, t) for c, t in answer.dtypes.items()})


set_model(ServedModel())

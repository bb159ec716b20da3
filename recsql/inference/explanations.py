"""Breaks a prediction or a ranking score down into its contributions."""

from recsql.inference import item_lookup, predictions, query_users
from recsql.inference.list_request import ListRequest
from recsql.inference.query_users import Given
from recsql.messages import log_warning
from recsql.registry import method_registry, settings
from recsql.registry.method_registry import PREDICTORS
from recsql.results import Rows
from recsql.storage.database import Database


def explain_result(
    db: Database, user: str | None, given: Given, item: str, request: ListRequest, ranking: bool
) -> Rows:
    """Return contributions that sum to the unclipped prediction, or to the ranking score."""
    config, method = settings.read_config(db), request.method
    if method is None and (ranking or settings.is_implicit(config)):
        method = config["ranking"]
    query_user = query_users.resolve_query_user(
        db, user, given, query_users.get_list_plan(db, request.repeats)
    )
    parameters = vars(query_user) | {"item": item_lookup.resolve_item_id(db, item)}
    if not query_user.is_anonymous and not query_users.is_known_user(db, query_user.user):
        predictions.warn_of_unknown_ids("user", 1, [query_user.user])
    if method in method_registry.get_rankers(config["feedback"]):
        ListRequest(method=method).resolve_parameters(db)
        terms = Rows.from_result(
            db.run_script("inference/explanations:ranking_terms", **parameters, ranking=method)
        )
        if not any(terms):
            log_warning(
                "No term contributes to this item's score, so only its rank in `top` applies."
            )
        return terms
    predictor = PREDICTORS[predictions.resolve_method(db, method)]
    labels = {
        "method": predictor.name,
        "term_label": predictor.term_label,
        "offset_label": predictor.offset_label,
    }
    return Rows.from_result(
        db.run_script("inference/explanations:prediction_terms", **parameters, **labels)
    )

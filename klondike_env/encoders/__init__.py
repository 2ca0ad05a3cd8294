"""The observations. An `Encoder` makes each from engine states, and `registry` names them."""

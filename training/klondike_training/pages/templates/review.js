// A game's review beside its board. A "mistake" here is any move that has a label: an inaccuracy, a
// mistake or a blunder. Its `played` is the number of moves before it, and `best` is the better line.

const SIGNS = { inaccuracy: "?!", mistake: "?", blunder: "??" }; // As chess players write them.

const mistakesOf = ({ review }) => review?.mistakes ?? [];
const mistakeAt = (game, played) => mistakesOf(game).find((mistake) => mistake.played === played);
const verdictOn = ({ label, cost }) => element("span", `verdict ${label}`, `${label}, ${cost}`);
const playedInWords = (game, { played }) => (played < game.moves.length ? moveInWords(game.moves[played]) : "giving up");

// Returns the first move of a card in the better line, with the draws before it. A line may be only draws.
function betterMove({ best }) {
  const moves = best.split(" "), index = moves.findIndex((move) => move !== "draw");
  return { move: moves.at(index), before: moves.slice(0, index) };
}

function setUpReview(node, game, goTo) {
  node.hidden = false;
  node.querySelector(".luck").replaceChildren(...typeset(game.review.text));
  node.querySelector(".flawless").hidden = mistakesOf(game).length > 0;
  for (const mistake of mistakesOf(game)) {
    const words = element("span", "", `Move ${mistake.played + 1}: `, playedInWords(game, mistake));
    const button = Object.assign(element("button", "", words, " ", verdictOn(mistake)), { onclick: () => goTo(mistake.played) });
    const purpose = betterMove(mistake).move === "draw" ? ", to see more of the stock" : "";
    const line = element("p", "better-line", "Better: ", ...withCommas(movesInWords(mistake.best.split(" "))), `${purpose}.`);
    node.querySelector("ol").append(element("li", "", button, line));
  }
}

// Opens the entry of the mistake that comes next, if the next move is one.
function showReview(node, game, played) {
  for (const [index, entry] of [...node.querySelectorAll("li")].entries())
    entry.ariaCurrent = mistakesOf(game)[index].played === played ? "step" : null;
}

// The list of the moves that an agent considered, which are called its "options" here.

const LONGEST_PLAN = 6;

function optionsOf({ moves, chosen }) {
  return moves.map(([move, earlier, rating, bar], index) => ({
    move, rating, bar,
    before: earlier.flatMap(([each, count]) => Array(count).fill(each)),
    isPlayed: index === chosen,
  }));
}

// Returns the options behind the step from `played` moves to `nextPlayed`, each as it would be played
// from the current position. Once the draws or splits of the chosen move have begun, it is the only one.
function rankingAt({ decisions, moves }, played, nextPlayed) {
  const last = Math.max(nextPlayed - 1, played);
  const decidedAt = Object.keys(decisions).map(Number).findLast((index) => index <= last);
  if (decidedAt === undefined) return { options: [] };
  const decision = decisions[decidedAt], options = optionsOf(decision);
  const choice = options.find(({ isPlayed }) => isPlayed);
  if (decidedAt + (choice?.before.length ?? 0) < last) return { options: [] };
  if (decidedAt < played)
    return { ...decision, more: 0, options: [{ ...choice, before: choice.before.slice(played - decidedAt) }] };
  for (const option of options) option.before.unshift(...moves.slice(played, decidedAt));
  return { ...decision, options, decidedAt };
}

// Shows the options, and returns how many moves had been played when the agent considered them.
// Exactly one row is in bold, and it starts with the next move. A move that the solver's hindsight
// blames gets a row of its own.
function showRanking(node, game, played, nextPlayed) {
  const { options, decidedAt = played, measure = "", more = 0, line = [] } = rankingAt(game, played, nextPlayed);
  const blame = blameAt(game, played);
  const choice = options.find(({ isPlayed }) => isPlayed);
  if (nextPlayed > played && (!choice || (blame && choice.before.length))) {
    if (choice) choice.isPlayed = false;
    options.unshift({ move: game.moves[nextPlayed - 1], before: game.moves.slice(played, nextPlayed - 1), isPlayed: true });
  }
  const plan = withCommas(line.slice(0, LONGEST_PLAN).map(moveInWords));
  node.querySelector("h4").style.visibility = options.length ? "" : "hidden";
  node.querySelector(".measure").textContent = measure;
  node.querySelector("ol").replaceChildren(...options.map((option) => rowFor(option, option.isPlayed && blame)));
  node.querySelector(".line").replaceChildren(
    more ? `${more} more ${more > 1 ? "moves are" : "move is"} not shown. ` : "",
    ...(plan.length ? ["The agent plans to go on with ", ...plan, line.length > LONGEST_PLAN ? " …" : "."] : []),
  );
  return decidedAt;
}

// Returns what hindsight says against the move that follows `played` moves, such as "cost $5".
const blameAt = ({ hindsight }, played) => hindsight?.turningPoints.find((point) => point.played === played)?.mark;
const blameInWords = (blame) => element("span", "mark", `(${blame})`);

function rowFor(option, blame) {
  const words = element("span", "option", ...optionInWords(option), ...(blame ? [" ", blameInWords(blame)] : []));
  const row = element("li", option.isPlayed ? "chosen" : "", words, element("span", "", ...typeset(option.rating ?? "")));
  row.classList.toggle("losing", Boolean(blame));
  setProperties(row, { "--share": `${100 * (option.bar ?? 0)}%` });
  return row;
}

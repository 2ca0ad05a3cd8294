// Lines up one game or two in time. A "step" of the timeline holds the number of moves that each game
// has played. Two games move their cards on the same steps, and the game that draws less in between
// waits for the other. A "stop" is a step at which the controls stop.

class Timeline {
  // With limited passes a draw uses up part of a pass, so `drawsAreDecisions` is true.
  constructor(games, drawsAreDecisions) {
    Object.assign(this, { games, drawsAreDecisions });
    this.steps = [games.map(() => 0)];
    this.cardSteps = [0]; // The start, the steps on which cards move, and the end.
    const isOver = ({ moves }, seat) => this.steps.at(-1)[seat] === moves.length;
    while (!games.every(isOver)) this.addCardStep();
    this.partings = games.length > 1 ? this.findPartings() : [];
  }

  addCardStep() {
    const from = this.steps.at(-1);
    const to = this.games.map(({ moves }, seat) => {
      const index = moves.findIndex((move, index) => index >= from[seat] && move !== "draw");
      return index < 0 ? moves.length : index + 1;
    });
    // A game that ends with draws has no move of a card to wait with, so it makes all its draws.
    const waitsAt = this.games.map(({ moves }, seat) => Math.max(to[seat] - (moves[to[seat] - 1] !== "draw"), from[seat]));
    const longest = Math.max(...to.map((played, seat) => played - from[seat]));
    for (let draws = 1; draws < longest; draws++)
      this.steps.push(from.map((played, seat) => Math.min(played + draws, waitsAt[seat])));
    this.cardSteps.push(this.steps.push(to) - 1);
  }

  // Returns the stops. Skipping draws never skips the step `here`, a parting, or a move that the
  // review or the solver's hindsight points at.
  stops(skipDraws, here) {
    const all = [...this.steps.keys()];
    if (!skipDraws) return all;
    const stops = new Set([...this.cardSteps, ...this.partings, here]);
    for (const [seat, game] of this.games.entries())
      for (const { played, mark, label } of [...(game.hindsight?.turningPoints ?? []), ...mistakesOf(game)]) {
        const before = all.filter((step) => this.steps[step][seat] === played);
        if (!before.some((step) => stops.has(step))) stops.add(before.at(-1));
        if (mark || label) stops.add(before.at(-1) + 1);
      }
    return all.filter((step) => stops.has(step));
  }

  // Returns the last stop at which a game has played no more than `played` moves. At the end of the
  // game it returns the first such stop.
  stopAt(stops, seat, played) {
    const end = this.games[seat].moves.length, playedAt = (step) => this.steps[step][seat];
    if (played >= end) return stops.find((step) => playedAt(step) === end);
    return stops.findLast((step) => playedAt(step) <= played) ?? 0;
  }

  // Returns what a game decides next from a step: the `move`, and the draws `before` it. There is no
  // move if the game ends first.
  decisionAt(step, seat) {
    const rest = this.games[seat].moves.slice(this.steps[step][seat]);
    const index = this.drawsAreDecisions ? 0 : rest.findIndex((move) => move !== "draw");
    return { move: rest[index], before: rest.slice(0, Math.max(index, 0)) };
  }

  // Returns the steps at which two games "part", which is where they decide differently: for the first
  // time, or from the same position after they have met again.
  findPartings() {
    const agree = (valueOf) => valueOf(0) === valueOf(1);
    const isSamePosition = (step) => {
      const inBoth = (list) => agree((seat) => this.games[seat][list][this.steps[step][seat]]);
      return inBoth("frames") && (!this.drawsAreDecisions || inBoth("scores")); // Those name the pass.
    };
    const candidates = this.drawsAreDecisions ? [...this.steps.keys()] : this.cardSteps;
    const differing = candidates.filter((step) => !agree((seat) => this.decisionAt(step, seat).move));
    return differing.filter((step, index) => index === 0 || isSamePosition(step));
  }
}

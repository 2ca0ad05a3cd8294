// How one game or two pass in time. A step holds a frame for each game. Two games move their
// cards on the same steps, and the one with fewer draws in between waits for the other.

class Timeline {
  constructor(games) {
    this.games = games;
    this.steps = [games.map(() => 0)];
    this.cardSteps = [0]; // the start, the steps on which cards move, and the end
    const isOver = ({ moves }, seat) => this.steps.at(-1)[seat] === moves.length;
    while (!games.every(isOver)) this.addCardStep();
  }

  addCardStep() {
    const from = this.steps.at(-1);
    const to = this.games.map(({ moves }, seat) => {
      const index = moves.findIndex((move, index) => index >= from[seat] && move !== "draw");
      return index < 0 ? moves.length : index + 1;
    });
    const longest = Math.max(...to.map((frame, seat) => frame - from[seat]));
    for (let draws = 1; draws < longest; draws++)
      this.steps.push(from.map((frame, seat) => Math.min(frame + draws, Math.max(to[seat] - 1, frame))));
    this.cardSteps.push(this.steps.push(to) - 1);
  }

  // The steps that the controls stop at. Skipping draws never skips `here` or a turning point.
  stops(skipDraws, here) {
    const all = [...this.steps.keys()];
    if (!skipDraws) return all;
    const stops = new Set([...this.cardSteps, here]);
    for (const [seat, { hindsight }] of this.games.entries())
      for (const { frame, mark } of hindsight?.turns ?? []) {
        const before = all.filter((step) => this.steps[step][seat] === frame);
        if (!before.some((step) => stops.has(step))) stops.add(before.at(-1));
        if (mark) stops.add(before.at(-1) + 1);
      }
    return all.filter((step) => stops.has(step));
  }

  // The stop from which a game next moves on, at or before `frame`; or where that game ends.
  stopAt(stops, seat, frame) {
    const end = this.games[seat].moves.length, frameAt = (step) => this.steps[step][seat];
    if (frame >= end) return stops.find((step) => frameAt(step) === end);
    return stops.findLast((step) => frameAt(step) <= frame) ?? 0;
  }

  // The steps after which two games move different cards: the first, and any after they met again.
  partings() {
    const agree = (list, step, offset) => {
      const [first, second] = this.games.map((game, seat) => game[list][this.steps[step][seat] + offset]);
      return first === second;
    };
    const next = (index) => this.cardSteps[index + 1];
    const bothMove = (step, index) => this.steps[step].every((frame, seat) => frame < this.steps[next(index)][seat]);
    const differs = (step, index) => !bothMove(step, index) || !agree("moves", next(index), -1);
    const differing = this.cardSteps.slice(0, -1).filter(differs);
    return differing.filter((step, index) => index === 0 || agree("frames", step, 0));
  }
}

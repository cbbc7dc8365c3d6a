// Package simulation runs the real components, lifecycle, gate and update logic on the fake platforms, through
// seeded histories of edits, releases, scaling, faults and kills, and checks Truce's three promises.
package simulation

//go:build allslots

package rewrite

// slotsAlways is for a binary that tests build, so that their small tables go through slots.
const slotsAlways = true

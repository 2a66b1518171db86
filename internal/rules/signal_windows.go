package rules

import "strconv"

// signalName lets the kubectl plugin compile for Windows, where no node is judged.
func signalName(number int) string { return strconv.Itoa(number) }

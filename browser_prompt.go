// Calling the person in a browser that has no extension.

package main

import "context"

func (r *cdpRoute) prompt(context.Context, int, string) error {
	return fail(errFailed, "This browser cannot prompt the person.").hint("Use the extension.")
}

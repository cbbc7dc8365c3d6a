package front

import (
	"encoding/xml"
	"fmt"
	"net/http"

	"github.com/truce-iac/truce/sandbox/control"
	"github.com/truce-iac/truce/sandbox/internal/awsjson"
)

type xmlError struct {
	Code, Message string
}

// refuse denies or throttles a call, in the words and the protocol of its service.
func refuse(w http.ResponseWriter, c *call, effect control.Effect) {
	type refusal struct {
		status int
		code   string
	}
	message := "Rate exceeded"
	json, query := "ThrottlingException", refusal{http.StatusBadRequest, "Throttling"}
	ec2, s3 := refusal{http.StatusServiceUnavailable, "RequestLimitExceeded"}, refusal{http.StatusServiceUnavailable, "SlowDown"}
	if effect == control.Deny {
		message = fmt.Sprintf("User: arn:aws:iam::123456789012:user/%s is not authorized to perform: %[2]s "+
			"because no identity-based policy allows the %[2]s action", c.accessKey, c.name())
		json, query = "AccessDeniedException", refusal{http.StatusForbidden, "AccessDenied"}
		ec2, s3 = refusal{http.StatusForbidden, "UnauthorizedOperation"}, query
	}

	switch {
	case c.service == "s3":
		writeXML(w, s3.status, "Error", xmlError{s3.code, message})
	case c.service == "ec2":
		writeXML(w, ec2.status, "Response", struct {
			Error xmlError `xml:"Errors>Error"`
		}{xmlError{ec2.code, message}})
	case c.form != nil:
		writeXML(w, query.status, "ErrorResponse", struct{ Error xmlError }{xmlError{query.code, message}})
	default:
		awsjson.WriteError(w, &awsjson.Error{Code: json, Message: message})
	}
}

func writeXML(w http.ResponseWriter, status int, root string, body any) {
	w.Header().Set("Content-Type", "text/xml")
	w.WriteHeader(status)
	_ = xml.NewEncoder(w).EncodeElement(body, xml.StartElement{Name: xml.Name{Local: root}})
}

package front

import "net/http"

type targetHealth struct {
	ID          string `xml:"Target>Id"`
	Port        int32  `xml:"Target>Port"`
	State       string `xml:"TargetHealth>State"`
	Reason      string `xml:"TargetHealth>Reason,omitempty"`
	Description string `xml:"TargetHealth>Description,omitempty"`
}

// describeTargetHealth answers for the groups that hold tasks, and leaves the others to moto.
func (f *Front) describeTargetHealth(w http.ResponseWriter, r *http.Request, c *call) {
	targets, used := f.scheduler.TargetsOf(c.form.Get("TargetGroupArn"))
	if !used {
		f.moto.ServeHTTP(w, r)
		return
	}
	var reply struct {
		Members []targetHealth `xml:"DescribeTargetHealthResult>TargetHealthDescriptions>member"`
	}
	for _, target := range targets {
		reply.Members = append(reply.Members, targetHealth(target))
	}
	writeXML(w, http.StatusOK, "DescribeTargetHealthResponse", reply)
}
